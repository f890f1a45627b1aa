"""Everything that draws: plots, pages, pictures and the live viewer."""
