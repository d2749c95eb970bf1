"""The page of replies."""
