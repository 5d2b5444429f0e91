"""A workspace is a folder in which a person records their own words."""
