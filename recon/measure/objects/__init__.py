"""Every cell, lens or plateau on a map, found and measured without a drawn zone."""
