"""Predict what each respondent answered, from who they are."""
