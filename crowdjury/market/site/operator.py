"""Moved to `pages`."""

from crowdjury.market.site.pages.operator import ROUTES as ROUTES
