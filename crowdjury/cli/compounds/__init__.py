"""The commands of `crowdjury compounds`."""
