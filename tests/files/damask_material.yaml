homogenization:
  whole: {N_constituents: 1, mechanical: {type: pass}}
phase:
  soft:
    lattice: cF
    mechanical: {elastic: {type: Hooke, C_11: 100.0e+9, C_12: 50.0e+9, C_44: 25.0e+9}}
  stiff:
    lattice: cF
    mechanical: {elastic: {type: Hooke, C_11: 1000.0e+9, C_12: 500.0e+9, C_44: 250.0e+9}}
material:
  - {homogenization: whole, constituents: [{phase: soft, v: 1.0, O: [1.0, 0.0, 0.0, 0.0]}]}
  - {homogenization: whole, constituents: [{phase: stiff, v: 1.0, O: [1.0, 0.0, 0.0, 0.0]}]}
