"""What a capable statistician would write by hand for one scenario, as a yardstick for speed.

Nothing here imports misspec. Each function takes the design, the true parameters and the estimand's
arguments, and gives a `Rival`. Rivals use NumPy's generators and libm, and neither store nor summarise.
"""
