"""A study's audio, images and video: its copies of the files, and the conditions of a MUSHRA test."""
