"""What keeps any one respondent's answers out of a report."""
