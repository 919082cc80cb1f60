"""Fast k-medoids clustering for any data and any distance."""
