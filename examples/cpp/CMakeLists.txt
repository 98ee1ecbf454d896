cmake_minimum_required(VERSION 3.20)
project(tune CXX)

find_package(whet REQUIRED)

add_executable(tune tune.cpp)
target_link_libraries(tune PRIVATE whet::whet)
