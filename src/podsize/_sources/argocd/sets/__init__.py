"""ApplicationSets: from generators and a template to Applications."""
