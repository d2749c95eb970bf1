"""The scheduler, rate gates, writer, socket server and its client."""
