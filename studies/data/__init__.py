"""From a survey file to coded, checked respondents."""
