"""`port review`: hand-written trees, through the gates that judge every port."""
