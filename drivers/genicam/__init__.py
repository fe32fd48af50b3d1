"""GenICam cameras, through harvesters and a GenTL producer."""
