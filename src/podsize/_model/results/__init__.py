"""What plan, diff and recommend found out."""
