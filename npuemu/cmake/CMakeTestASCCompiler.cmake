# The toolchain was built by the compiler that the driver calls, so that compiler is known to work.
set(CMAKE_ASC_COMPILER_WORKS TRUE)
