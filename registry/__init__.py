"""What cloakctl keeps on disk, and the errors that every package raises."""
