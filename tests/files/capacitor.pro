// Electrostatics for GetDP. Regions 1 and 2 are the materials, and 10 and 11 the plates.
Group { Domain = Region[{1, 2}]; }
Function { epsilon[Region[1]] = 1; epsilon[Region[2]] = 1000; }
Constraint { { Name Plates; Case { { Region Region[10]; Value 0; } { Region Region[11]; Value 1; } } } }
Jacobian { { Name Volume; Case { { Region All; Jacobian Vol; } } } }
Integration { { Name Gauss; Case { { Type Gauss; Case { { GeoElement Quadrangle; NumberOfPoints 4; } } } } } }
FunctionSpace {
  { Name Potential; Type Form0;
    BasisFunction { { Name s; NameOfCoef v; Function BF_Node; Support Domain; Entity NodesOf[All]; } }
    Constraint { { NameOfCoef v; EntityType NodesOf; NameOfConstraint Plates; } } }
}
Formulation {
  { Name Field; Type FemEquation;
    Quantity { { Name v; Type Local; NameOfSpace Potential; } }
    Equation { Galerkin { [epsilon[] * Dof{d v}, {d v}]; In Domain; Jacobian Volume; Integration Gauss; } } }
}
Resolution { { Name Solve; System { { Name A; NameOfFormulation Field; } } Operation { Generate[A]; Solve[A]; } } }
PostProcessing {
  { Name Field; NameOfFormulation Field;
    Quantity { { Name energy; Value {
      Integral { [epsilon[] * SquNorm[{d v}]]; In Domain; Jacobian Volume; Integration Gauss; } } } } }
}
PostOperation {
  { Name Energy; NameOfPostProcessing Field;
    Operation { Print[energy[Domain], OnGlobal, Format Table, File "energy.txt"]; } }
}
