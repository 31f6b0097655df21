"""One module or package for each public function and its result."""
