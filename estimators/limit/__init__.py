"""What the paper predicts as n grows."""
