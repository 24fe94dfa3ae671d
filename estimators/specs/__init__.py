"""What users write to name things: calls, their Python files, and what identifies their code."""
