// Calls the operator, and is no part of its build.
#include "opdev/op_executor.h"
