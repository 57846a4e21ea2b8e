"""What a plan changes in its objects, as whole objects, layers or patches."""
