// LLVM's C interface, loaded on first use: linking it would cost every run its start-up time.
#pragma once

#include <llvm-c/Core.h>
#include <llvm-c/ExecutionEngine.h>
#include <llvm-c/Transforms/PassBuilder.h>

#include "base/error.h"
#include "base/isa.h"

// clang-format off
#define GN_LLVM_FUNCTIONS(X)                                                                       \
    X(AddAttributeAtIndex) X(AddFunction) X(AppendBasicBlockInContext) X(ArrayType)                \
    X(BuildAlloca) X(BuildBinOp) X(BuildBr) X(BuildCall2) X(BuildCast) X(BuildCondBr)              \
    X(BuildExtractElement) X(BuildExtractValue) X(BuildFCmp) X(BuildGEP2) X(BuildICmp)             \
    X(BuildInsertElement) X(BuildInsertValue) X(BuildLoad2) X(BuildRet) X(BuildSelect)             \
    X(BuildShuffleVector) X(BuildStore) X(ConstInt) X(ConstNull) X(ConstVector) X(ContextCreate)   \
    X(ContextDispose) X(ContextSetDiscardValueNames) X(CreateBuilderInContext)                     \
    X(CreateEnumAttribute) X(CreateMCJITCompilerForModule) X(CreatePassBuilderOptions)             \
    X(CreateSimpleMCJITMemoryManager) X(CreateStringAttribute) X(DisposeBuilder)                   \
    X(DisposeExecutionEngine) X(DisposeMessage) X(DisposePassBuilderOptions)                       \
    X(DoubleTypeInContext) X(FloatTypeInContext) X(FunctionType) X(GetEnumAttributeKindForName)    \
    X(GetExecutionEngineTargetMachine) X(GetFunctionAddress) X(GetHostCPUName)                     \
    X(GetIntrinsicDeclaration) X(GetMDKindIDInContext) X(GetParam) X(GetUndef)                     \
    X(GlobalGetValueType) X(InitializeMCJITCompilerOptions) X(IntTypeInContext) X(IsConstant)      \
    X(LookupIntrinsicID) X(MDNodeInContext) X(MDStringInContext) X(ModuleCreateWithNameInContext)  \
    X(MoveBasicBlockAfter) X(GetInsertBlock) X(PointerType) X(PositionBuilderAtEnd) X(RunPasses)   \
    X(SetFunctionCallConv) X(SetInstructionCallConv) X(SetLinkage) X(SetMetadata) X(TypeOf)        \
    X(VectorType) X(VoidTypeInContext) X(GetInlineAsm) X(IsNull)
// clang-format on

#define GN_LLVM_MEMBER(name) __typeof__(LLVM##name) *name; // NOLINT(bugprone-macro-parentheses)
typedef struct gn_llvm {
    GN_LLVM_FUNCTIONS(GN_LLVM_MEMBER)
} gn_llvm;

extern gn_llvm llvm; // Valid once gn_llvm_load() has succeeded.

// The environment variable GNOMON_LLVM, if set, names the library's file.
bool gn_llvm_load(gn_error *err);
bool gn_llvm_is_loaded(void);
