"""The commands of `crowdjury market`."""
