# Answers find_package(ASC): teaches CMake the ASC language, with the emulator's driver as its compiler.
list(APPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_LIST_DIR}")
get_filename_component(ASCEND_CANN_PACKAGE_PATH "${CMAKE_CURRENT_LIST_DIR}/.." ABSOLUTE)
set(ASCEND_CANN_PACKAGE_LINUX_PATH "${ASCEND_CANN_PACKAGE_PATH}")

function(ascendc_library name kind)
    set_source_files_properties(${ARGN} PROPERTIES LANGUAGE ASC)
    add_library(${name} ${kind} ${ARGN})
endfunction()

function(ascendc_compile_definitions)
    target_compile_definitions(${ARGN})
endfunction()

function(ascendc_compile_options)
    target_compile_options(${ARGN})
endfunction()

function(ascendc_include_directories)
    target_include_directories(${ARGN})
endfunction()
