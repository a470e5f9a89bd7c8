"""S3 and web servers: the settings, the credentials, and the names of objects."""
