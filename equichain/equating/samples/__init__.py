"""What links read: samples of examinees, the groups drawn from them, and their moments or distributions."""
