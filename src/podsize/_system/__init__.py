"""What podsize needs of the operating system: files, programs, git, signals and locks."""
