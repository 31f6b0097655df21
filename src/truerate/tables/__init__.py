"""Files and frames in; each column's type; small integer codes and their labels."""
