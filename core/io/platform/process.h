#pragma once

#include <string>
#include <vector>

namespace wscope {

struct ProgramResult {
    bool succeeded = false;
    std::string output;
};

/// Runs a program from the PATH, with no shell, and waits for it. Its errors go to our standard error.
ProgramResult runProgram(const std::vector<std::string>& words);
/// The path of the running wscope, or its bare name where the system does not tell.
std::string ownExecutable();
/// The cores that this process may run on: a cluster job often has a few of a large machine.
unsigned usableCores();
/// Hands the allocator's unused pages back to the system, where it would otherwise keep them.
void returnFreeMemory();
/// Has each large block mapped by itself, so that freeing it leaves no hole. Allocating it is then slower.
void mapLargeBlocksApart();
/// Lets the main thread go ahead of this one, and of those that it starts, when the cores are all busy.
void giveWayToMainThread();

} // namespace wscope
