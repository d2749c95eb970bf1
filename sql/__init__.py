"""The database: migrations, views, and the thin Python that applies them."""
