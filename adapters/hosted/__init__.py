"""What all hosted APIs share: connections, errors, limits, keys and prices."""
