# Every kind of call.
require_relative "witness"

Witness.spin # The first only measures how fast it goes.

module Billing
  module Taxed
    def with_tax = yield
  end

  module Audited
    def audit = Witness.spin
  end

  class Order
    include Taxed
    prepend Audited
    @title = "not its name"

    def initialize = Witness.spin
    def self.build = new
    def größe_函数 = Witness.spin
    define_method(:defined_by_block) { Witness.spin }
    alias other_name größe_函数

    def total
      with_tax do
        [1, 2].sort do
          "a".gsub(/a/) { Witness.spin }
          0
        end
      end
    end

    def recovers
      raise "no"
    rescue RuntimeError
      Witness.spin
    end

    def matches
      "a" =~ /(a)/
      Witness.spin
      proc { Witness.spin }
    end

    def numbers
      Witness.spin
      yield 1
    end

    Witness.spin
  end
end

def descend(depth) = depth.zero? ? Witness.spin : descend(depth - 1)

order = Billing::Order.build
order.total
order.audit
order.other_name
order.defined_by_block
order.recovers
order.matches.call
order.to_enum(:numbers).next
order.instance_eval { catch(:done) { Witness.spin } }
descend(300)

Late = Class.new do
  @title = "Wrong"
  def named_late = Witness.spin
end
Late.new.named_late
Class.new { def anonymous = Witness.spin }.new.anonymous
def order.its_own = Witness.spin
order.its_own

Fiber.new { descend(2) }.resume
Thread.new { descend(1) }.join

File.write("loaded.rb", "def long_method(x)\n#{"x += 1\n" * 700}Witness.spin\nend\nlong_method(0)")
load "./loaded.rb"

# These come to have the same addresses.
number = 0
while (number += 1) <= 20
  eval("def made_#{number} = Witness.spin(3)\n#{"\n" * number}made_#{number}", binding, "made.rb")
  Object.remove_method("made_#{number}")
  GC.start
end

GC.compact
order.total
Process.wait(fork { descend(0) })
