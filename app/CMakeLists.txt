add_subdirectory(cli)
if(WEIGHTSCOPE_GUI)
    add_subdirectory(gui)
endif()
