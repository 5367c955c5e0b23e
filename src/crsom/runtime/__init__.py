"""What any numerical program needs: compilation, threads, progress, files and saved records."""
