// A small compiler with a dialect of its own, for docs/own-compiler.md. One of its two passes is wrong on purpose.

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/DialectImplementation.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Pass/Pass.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

using namespace mlir;

namespace {

// Both operations take one tensor of floats, and give another of the same type.
template <typename Concrete>
struct UnaryOp : Op<Concrete, OpTrait::OneOperand, OpTrait::OneResult, OpTrait::SameOperandsAndResultType> {
  using UnaryOp::Op::Op;

  static ArrayRef<StringRef> getAttributeNames() { return {}; }

  static void build(OpBuilder &, OperationState &state, Value input, ArrayRef<NamedAttribute> attributes) {
    state.addOperands(input);
    state.addTypes(input.getType());
    state.addAttributes(attributes);
  }

  static ParseResult parse(OpAsmParser &parser, OperationState &state) {
    OpAsmParser::UnresolvedOperand input;
    RankedTensorType type;
    return failure(parser.parseOperand(input) || parser.parseOptionalAttrDict(state.attributes) ||
                   parser.parseColonType(type) || parser.resolveOperand(input, type, state.operands) ||
                   parser.addTypeToList(type, state.types));
  }

  void print(OpAsmPrinter &printer) {
    printer << ' ' << this->getOperand();
    printer.printOptionalAttrDict((*this)->getAttrs());
    printer << " : " << this->getOperand().getType();
  }
};

// Each element times the attribute `factor`.
struct ScaleOp : UnaryOp<ScaleOp> {
  using UnaryOp::UnaryOp;
  static StringRef getOperationName() { return "toy.scale"; }
  FloatAttr getFactor() { return (*this)->getAttrOfType<FloatAttr>("factor"); }
  LogicalResult verify() { return getFactor() ? success() : emitOpError("needs a float `factor`"); }
};

// The greater of each element and zero.
struct ReluOp : UnaryOp<ReluOp> {
  using UnaryOp::UnaryOp;
  static StringRef getOperationName() { return "toy.relu"; }
};

// A number with 8 bits after its point, of 32 in all.
struct FixedType : Type::TypeBase<FixedType, Type, TypeStorage> {
  using Base::Base;
  static constexpr StringLiteral name = "toy.fixed";
};

// The operations below are written in MLIR's generic form.
template <typename Concrete, template <typename> class... Traits>
struct GenericOp : Op<Concrete, Traits...> {
  using GenericOp::Op::Op;
  static ArrayRef<StringRef> getAttributeNames() { return {}; }
};

// The product of two fixed-point numbers, rounded down.
struct MulOp : GenericOp<MulOp, OpTrait::NOperands<2>::Impl, OpTrait::OneResult> {
  using GenericOp::GenericOp;
  static StringRef getOperationName() { return "toy.mul"; }
};

// Runs its region `times` times, each time on what it gave the time before.
struct RepeatOp : GenericOp<RepeatOp, OpTrait::OneOperand, OpTrait::OneResult, OpTrait::OneRegion> {
  using GenericOp::GenericOp;
  static StringRef getOperationName() { return "toy.repeat"; }
};

struct FuncOp : GenericOp<FuncOp, OpTrait::OneRegion, OpTrait::IsIsolatedFromAbove> {
  using GenericOp::GenericOp;
  static StringRef getOperationName() { return "toy.func"; }
};

// Ends a function or a loop.
struct YieldOp : GenericOp<YieldOp, OpTrait::IsTerminator> {
  using GenericOp::GenericOp;
  static StringRef getOperationName() { return "toy.yield"; }
};

struct ToyDialect : Dialect {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ToyDialect)
  explicit ToyDialect(MLIRContext *context) : Dialect("toy", context, TypeID::get<ToyDialect>()) {
    addOperations<ScaleOp, ReluOp, MulOp, RepeatOp, FuncOp, YieldOp>();
    addTypes<FixedType>();
  }
  Type parseType(DialectAsmParser &parser) const override {
    return parser.parseKeyword("fixed") ? Type() : FixedType::get(getContext());
  }
  void printType(Type, DialectAsmPrinter &printer) const override { printer << "fixed"; }
  static StringRef getDialectNamespace() { return "toy"; }
};

// Turns relu(scale(x)) into scale(relu(x)). It forgets that this holds only for a positive factor.
struct HoistRelu : PassWrapper<HoistRelu, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(HoistRelu)
  StringRef getArgument() const override { return "toy-hoist-relu"; }

  void runOnOperation() override {
    getOperation().walk([](ReluOp relu) {
      auto scale = relu.getOperand().getDefiningOp<ScaleOp>();
      if (!scale || !scale->hasOneUse())
        return;
      relu->replaceAllUsesWith(scale);
      relu->moveBefore(scale);
      relu->setOperand(0, scale.getOperand());
      scale->setOperand(0, relu->getResult(0));
    });
  }
};

struct ToyToArith : PassWrapper<ToyToArith, OperationPass<ModuleOp>> {
  MLIR_DEFINE_EXPLICIT_INTERNAL_INLINE_TYPE_ID(ToyToArith)
  StringRef getArgument() const override { return "toy-to-arith"; }
  void getDependentDialects(DialectRegistry &registry) const override {
    registry.insert<arith::ArithDialect, func::FuncDialect, scf::SCFDialect>();
  }

  template <typename ArithOp> void replace(Operation *toy, double number) {
    auto type = cast<ShapedType>(toy->getResult(0).getType());
    if (!type.hasStaticShape()) {
      toy->emitOpError("is lowered only for static shapes");
      return signalPassFailure();
    }
    OpBuilder builder(toy);
    auto splat = DenseElementsAttr::get(type, builder.getFloatAttr(type.getElementType(), number));
    Value constant = arith::ConstantOp::create(builder, toy->getLoc(), splat);
    toy->replaceAllUsesWith(ArithOp::create(builder, toy->getLoc(), toy->getOperand(0), constant));
    toy->erase();
  }

  static void lower(MulOp mul) {
    ImplicitLocOpBuilder builder(mul.getLoc(), mul);
    auto wide = [&](int n) { return arith::ExtSIOp::create(builder, builder.getI64Type(), mul->getOperand(n)); };
    Value left = wide(0), right = wide(1), product = arith::MulIOp::create(builder, left, right);
    Value shifted = arith::ShRSIOp::create(builder, product, arith::ConstantIntOp::create(builder, 8, 64));
    mul->replaceAllUsesWith(arith::TruncIOp::create(builder, builder.getI32Type(), shifted));
    mul->erase();
  }

  static void lower(RepeatOp repeat) {
    ImplicitLocOpBuilder builder(repeat.getLoc(), repeat);
    auto index = [&](int64_t n) -> Value { return arith::ConstantIndexOp::create(builder, n); };
    Value start = index(0), end = index(repeat->getAttrOfType<IntegerAttr>("times").getInt()), step = index(1);
    auto loop = scf::ForOp::create(builder, start, end, step, repeat->getOperands());
    loop.getRegion().takeBody(repeat->getRegion(0));
    loop.getBody()->insertArgument(0u, builder.getIndexType(), repeat.getLoc());
    repeat->replaceAllUsesWith(loop);
    repeat->erase();
  }

  static void lower(FuncOp old) {
    ImplicitLocOpBuilder builder(old.getLoc(), old);
    auto type = cast<FunctionType>(old->getAttrOfType<TypeAttr>("function_type").getValue());
    func::FuncOp::create(builder, old->getAttrOfType<StringAttr>("sym_name"), type).getBody().takeBody(old->getRegion(0));
    old->erase();
  }

  static void lower(YieldOp yield) {
    ImplicitLocOpBuilder builder(yield.getLoc(), yield);
    if (isa<func::FuncOp>(yield->getParentOp()))
      func::ReturnOp::create(builder, yield->getOperands());
    else
      scf::YieldOp::create(builder, yield->getOperands());
    yield->erase();
  }

  template <typename... Ops> void lowerEach() {
    (getOperation().walk([](Ops op) { lower(op); }), ...);
  }

  void runOnOperation() override {
    AttrTypeReplacer types;
    types.addReplacement([](FixedType fixed) -> Type { return IntegerType::get(fixed.getContext(), 32); });
    types.recursivelyReplaceElementsIn(getOperation(), /*replaceAttrs=*/true, /*replaceLocs=*/false, /*replaceTypes=*/true);
    lowerEach<MulOp, RepeatOp, FuncOp, YieldOp>();
    getOperation().walk([&](ScaleOp scale) { replace<arith::MulFOp>(scale, scale.getFactor().getValueAsDouble()); });
    getOperation().walk([&](ReluOp relu) { replace<arith::MaximumFOp>(relu, 0.0); });
  }
};

} // namespace

int main(int argc, char **argv) {
  DialectRegistry registry;
  registry.insert<ToyDialect, arith::ArithDialect, func::FuncDialect, scf::SCFDialect>();
  registerCanonicalizerPass();
  PassRegistration<HoistRelu>();
  PassRegistration<ToyToArith>();
  return asMainReturnCode(MlirOptMain(argc, argv, "The toy compiler\n", registry));
}
