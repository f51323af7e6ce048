"""Which legs a search consists of. A plan runs on the host, and yields its legs to the driver."""
