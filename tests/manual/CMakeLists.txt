cmake_minimum_required(VERSION 3.16)
project(hello C)
add_executable(hello examples/hello.c)
target_precompile_headers(hello PRIVATE <stdio.h>)
