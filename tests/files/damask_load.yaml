solver: {mechanical: FEM}
loadstep:
  - boundary_conditions:
      mechanical:
        dot_F: [[1.0e-3, 0, 0], [0, 0, 0], [0, 0, 0]]
    discretization: {t: 1, N: 1}
