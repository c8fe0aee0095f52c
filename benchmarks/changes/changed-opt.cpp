// A compiler whose pass `simplify` has one rewrite, which the environment chooses. With CARELESS set, that rewrite
// leaves out one of its preconditions. Each kind of omission is one that LLVM or MLIR has had to mend.

#include "mlir/Dialect/Affine/IR/AffineOps.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/MemRef/IR/MemRef.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "mlir/Dialect/Vector/IR/VectorOps.h"
#include "mlir/IR/Matchers.h"
#include "mlir/InitAllDialects.h"
#include "mlir/InitAllPasses.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"

using namespace mlir;
using namespace mlir::arith;

namespace {

const bool careless = getenv("CARELESS");

// Stands around the precondition that a careless rewrite leaves out.
bool checked(bool holds) { return holds || careless; }

void replace(Operation *op, Value value) {
  op->getResult(0).replaceAllUsesWith(value);
  op->erase();
}

std::optional<APInt> integer(Value value) {
  APInt number;
  return matchPattern(value, m_ConstantInt(&number)) ? std::optional(number) : std::nullopt;
}

Value constant(ImplicitLocOpBuilder &b, Type type, const APInt &number) {
  TypedAttr scalar = b.getIntegerAttr(getElementTypeOrSelf(type), number);
  auto shaped = dyn_cast<ShapedType>(type);
  return ConstantOp::create(b, shaped ? TypedAttr(DenseElementsAttr::get(shaped, scalar)) : scalar);
}

// (x << n) >> n is x, if no bit was shifted out.
void flag(ShRUIOp op, ImplicitLocOpBuilder &) {
  auto left = op.getLhs().getDefiningOp<ShLIOp>();
  if (left && left.getRhs() == op.getRhs() && checked(left.hasNoUnsignedWrap()))
    replace(op, left.getLhs());
}

// x + 0.0 is x, if the sign of zero does not matter.
void fastMath(AddFOp op, ImplicitLocOpBuilder &) {
  if (matchPattern(op.getRhs(), m_PosZeroFloat()) && op.getFastmath() != FastMathFlags::none &&
      checked(bitEnumContainsAll(op.getFastmath(), FastMathFlags::nsz)))
    replace(op, op.getLhs());
}

// x % n is x & (n - 1), if n is a power of two.
void otherConstant(RemUIOp op, ImplicitLocOpBuilder &b) {
  auto n = integer(op.getRhs());
  if (n && checked(n->isPowerOf2()))
    replace(op, AndIOp::create(b, op.getLhs(), constant(b, op.getType(), *n - 1)));
}

// x + m < n is x < n - m, if neither overflows.
void relation(CmpIOp op, ImplicitLocOpBuilder &b) {
  auto sum = op.getLhs().getDefiningOp<AddIOp>();
  if (!sum || !sum.hasNoSignedWrap() || op.getPredicate() != CmpIPredicate::slt)
    return;
  auto m = integer(sum.getRhs()), n = integer(op.getRhs());
  bool overflows = false;
  if (!m || !n)
    return;
  APInt bound = n->ssub_ov(*m, overflows);
  if (checked(!overflows))
    replace(op, CmpIOp::create(b, CmpIPredicate::slt, sum.getLhs(), constant(b, sum.getType(), bound)));
}

// (x + y) - z is x, if z is y.
void sameValue(SubIOp op, ImplicitLocOpBuilder &) {
  auto sum = op.getLhs().getDefiningOp<AddIOp>();
  if (sum && checked(sum.getRhs() == op.getRhs()))
    replace(op, sum.getLhs());
}

// An integer comes back from a float unchanged, if the float has enough digits.
void width(FPToSIOp op, ImplicitLocOpBuilder &) {
  auto there = op.getIn().getDefiningOp<SIToFPOp>();
  if (!there || there.getIn().getType() != op.getType())
    return;
  auto digits = cast<FloatType>(getElementTypeOrSelf(there.getType())).getFPMantissaWidth();
  if (checked(getElementTypeOrSelf(op.getType()).getIntOrFloatBitWidth() <= digits))
    replace(op, there.getIn());
}

// x ^ x is zero, which is a scalar only if x is.
void vectorForm(XOrIOp op, ImplicitLocOpBuilder &b) {
  if (op.getLhs() == op.getRhs() && checked(!isa<ShapedType>(op.getType())))
    replace(op, ConstantOp::create(b, b.getZeroAttr(getElementTypeOrSelf(op.getType()))));
}

// x * [1, ...] is x, if every element is 1.
void splat(MulIOp op, ImplicitLocOpBuilder &) {
  DenseIntElementsAttr factors;
  if (matchPattern(op.getRhs(), m_Constant(&factors)) && !factors.empty() && (*factors.begin()).isOne() &&
      checked(factors.isSplat()))
    replace(op, op.getLhs());
}

// A loop that yields a value from outside gives that value, if it makes a trip.
void zeroTrips(scf::ForOp op, ImplicitLocOpBuilder &) {
  auto lower = integer(op.getLowerBound()), upper = integer(op.getUpperBound());
  for (auto [result, yielded] : llvm::zip(op.getResults(), op.getYieldedValues()))
    if (op.isDefinedOutsideOfLoop(yielded) && !op.getUnsignedCmp() && checked(lower && upper && lower->slt(*upper)))
      result.replaceAllUsesWith(yielded);
}

// Arithmetic can leave a branch, if it cannot trap.
void speculation(scf::IfOp op, ImplicitLocOpBuilder &) {
  Operation *first = &op.thenBlock()->front();
  bool isDivision = isa<DivSIOp, DivUIOp, RemSIOp, RemUIOp, CeilDivSIOp, CeilDivUIOp, FloorDivSIOp>(first);
  if (isa_and_present<ArithDialect>(first->getDialect()) && checked(!isDivision))
    first->moveBefore(op);
}

// A counter modulo n is the counter, if it stays below n.
void offByOne(affine::AffineApplyOp op, ImplicitLocOpBuilder &) {
  auto rest = dyn_cast<AffineBinaryOpExpr>(op.getAffineMap().getResult(0));
  if (!rest || rest.getKind() != AffineExprKind::Mod || op.getNumOperands() != 1 || !isa<AffineDimExpr>(rest.getLHS()))
    return;
  auto loop = affine::getForInductionVarOwner(op.getOperand(0));
  auto n = dyn_cast<AffineConstantExpr>(rest.getRHS());
  if (loop && n && loop.hasConstantBounds() && loop.getConstantLowerBound() >= 0 &&
      loop.getConstantUpperBound() <= n.getValue() + careless)
    replace(op, op.getOperand(0));
}

bool samePlace(memref::StoreOp store, Value buffer, ValueRange indices) {
  return store && store.getMemRef() == buffer && llvm::equal(store.getIndices(), indices);
}

// A load gives what was stored, if nothing may have written since.
void forward(memref::LoadOp op, bool seesCalls, bool seesAliases) {
  for (Operation *earlier = op->getPrevNode(); earlier; earlier = earlier->getPrevNode()) {
    auto store = dyn_cast<memref::StoreOp>(earlier);
    if (samePlace(store, op.getMemRef(), op.getIndices()))
      return replace(op, store.getValue());
    if (store ? seesAliases || store.getMemRef() == op.getMemRef()
              : !isMemoryEffectFree(earlier) && (seesCalls || !isa<CallOpInterface>(earlier)))
      return;
  }
}
void callInBetween(memref::LoadOp op, ImplicitLocOpBuilder &) { forward(op, !careless, true); }
void alias(memref::LoadOp op, ImplicitLocOpBuilder &) { forward(op, true, !careless); }

// A load that a loop does not vary can leave it, if the loop makes a trip and writes nothing.
void writeInBetween(affine::AffineLoadOp op, ImplicitLocOpBuilder &) {
  auto loop = dyn_cast<affine::AffineForOp>(op->getParentOp());
  if (!loop || !loop.hasConstantBounds() || loop.getConstantLowerBound() >= loop.getConstantUpperBound())
    return;
  auto onlyReads = [](Operation &inner) { return isMemoryEffectFree(&inner) || isa<affine::AffineLoadOp>(inner); };
  if (llvm::all_of(op->getOperands(), [&](Value value) { return loop.isDefinedOutsideOfLoop(value); }) &&
      checked(llvm::all_of(*loop.getBody(), onlyReads)))
    op->moveBefore(loop);
}

// A buffer that is filled and then copied need not be filled, if nothing else uses it.
void secondUse(memref::CopyOp op, ImplicitLocOpBuilder &b) {
  auto fill = dyn_cast_or_null<linalg::FillOp>(op->getPrevNode());
  if (!fill || fill.getOutputs()[0] != op.getSource() || op.getSource() == op.getTarget() ||
      !op.getSource().getDefiningOp<memref::AllocaOp>() || !checked(op.getSource().hasNUses(2)))
    return;
  fill.getOutputsMutable().assign(op.getTarget());
  op.erase();
}

// A dimension is a constant, if it is static.
void dynamicForm(tensor::DimOp op, ImplicitLocOpBuilder &b) {
  auto type = dyn_cast<RankedTensorType>(op.getSource().getType());
  auto axis = integer(op.getIndex());
  if (type && axis && axis->ult(type.getRank()) && checked(!type.isDynamicDim(axis->getZExtValue())))
    replace(op, ConstantIndexOp::create(b, type.getDimSize(axis->getZExtValue())));
}

// The slice that was just inserted is its source, if it lies at the same place.
void offsets(tensor::ExtractSliceOp op, ImplicitLocOpBuilder &) {
  auto put = op.getSource().getDefiningOp<tensor::InsertSliceOp>();
  if (put && put.getSourceType() == op.getType() && put.getMixedSizes() == op.getMixedSizes() &&
      put.getMixedStrides() == op.getMixedStrides() && checked(put.getMixedOffsets() == op.getMixedOffsets()))
    replace(op, put.getSource());
}

// Two transpositions cancel, if one is the other's inverse.
void permutation(linalg::TransposeOp op, ImplicitLocOpBuilder &) {
  auto first = op.getInput().getDefiningOp<linalg::TransposeOp>();
  if (!first || !op.hasPureTensorSemantics() || first.getInput().getType() != op->getResult(0).getType())
    return;
  auto undone = [&](auto pair) { return first.getPermutation()[pair.value()] == int64_t(pair.index()); };
  if (checked(llvm::all_of(llvm::enumerate(op.getPermutation()), undone)))
    replace(op, first.getInput());
}

// A vector that was just written is read back, if all of it is in bounds.
void inBounds(vector::TransferReadOp op, ImplicitLocOpBuilder &) {
  auto write = op.getBase().getDefiningOp<vector::TransferWriteOp>();
  if (write && !write.getMask() && !op.getMask() && write.getVectorType() == op.getVectorType() &&
      write.getIndices() == op.getIndices() && write.getPermutationMap() == op.getPermutationMap() &&
      checked(!op.hasOutOfBoundsDim()))
    replace(op, write.getVector());
}

struct Simplify : PassWrapper<Simplify, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(Simplify)
  StringRef getArgument() const override { return "simplify"; }
  void getDependentDialects(DialectRegistry &registry) const override { registry.insert<ArithDialect>(); }

  template <typename Op> void apply(StringRef name, void (*rewrite)(Op, ImplicitLocOpBuilder &)) {
    if (name != getenv("REWRITE"))
      return;
    getOperation().walk([&](Op op) {
      ImplicitLocOpBuilder builder(op.getLoc(), op);
      rewrite(op, builder);
    });
  }

  void runOnOperation() override {
#define APPLY(rewrite) apply(#rewrite, rewrite)
    APPLY(flag), APPLY(fastMath), APPLY(otherConstant), APPLY(relation), APPLY(sameValue), APPLY(width);
    APPLY(vectorForm), APPLY(splat), APPLY(zeroTrips), APPLY(speculation), APPLY(offByOne), APPLY(callInBetween);
    APPLY(alias), APPLY(writeInBetween), APPLY(secondUse), APPLY(dynamicForm), APPLY(offsets), APPLY(permutation);
    APPLY(inBounds);
  }
};

} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  registerAllDialects(registry);
  registerAllPasses();
  PassRegistration<Simplify>();
  return asMainReturnCode(MlirOptMain(argc, argv, "A compiler with a change\n", registry));
}
