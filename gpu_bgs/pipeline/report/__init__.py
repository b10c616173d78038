"""The report on recordings: a sink that reviews each one, and the page that shows them all."""
