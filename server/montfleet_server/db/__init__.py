"""PostgreSQL: connections, what all tables share, the views, and the queue of background tasks."""
