"""Moved to `pages`."""

from crowdjury.market.site.pages.account import ROUTES as ROUTES
