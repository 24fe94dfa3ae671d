"""What a summary says across cells."""
