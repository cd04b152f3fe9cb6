cmake_minimum_required(VERSION 3.16)
find_package(ASC REQUIRED)
project(tile_matmul LANGUAGES ASC CXX)

add_executable(tile_matmul tile_matmul.asc)
target_compile_options(tile_matmul PRIVATE $<$<COMPILE_LANGUAGE:ASC>:--npu-arch=dav-2201>)
