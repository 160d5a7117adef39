# find_package(Yoke) gives the target Yoke::yoke, with Yoke's own PETSc and with MPI.
include(CMakeFindDependencyMacro)
find_dependency(PkgConfig)
find_dependency(MPI COMPONENTS C)

get_filename_component(_yoke_pc "${CMAKE_CURRENT_LIST_DIR}/../../pkgconfig/yoke.pc" ABSOLUTE)
if(NOT TARGET Yoke::yoke)
  pkg_check_modules(_YOKE REQUIRED QUIET IMPORTED_TARGET "${_yoke_pc}")
  add_library(Yoke::yoke INTERFACE IMPORTED)
  target_link_libraries(Yoke::yoke INTERFACE PkgConfig::_YOKE MPI::MPI_C)
endif()
