"""What stands behind the upload page. Start at uploads."""
