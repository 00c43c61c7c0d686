# Lets a Ruby program testify to its own stack: see tests/support/languages.py.
module Witness
  # A backtrace does not tell which methods are in C, or before 3.4 whose they are.
  IN_C = %w[Array#sort BasicObject#instance_eval Class#new Enumerator#each Kernel#catch Kernel#eval
            Kernel#fork Kernel#load Kernel#sleep String#gsub Fiddle::Function#call]
         .to_h { |name| [name[/\w+$/], name] }
  HAS_JIT = defined?(RubyVM::YJIT) && RubyVM::YJIT.enabled?
  $stdout.sync = true
  @turns = 20_000

  def self.now = Process.clock_gettime(Process::CLOCK_MONOTONIC, :nanosecond)

  def self.spin(milliseconds = 20)
    count = @turns * milliseconds
    start = now
    count -= 1 while count > 0
    finish = now
    @turns = (@turns * milliseconds * 1_000_000 / (finish - start)).clamp(1000, 1_000_000)
    report(start, finish,
           [["Witness.spin", __FILE__, HAS_JIT ? 0 : __LINE__ - 5, __LINE__ - 3]])
  end

  def self.wait(seconds)
    start = now
    sleep seconds
    report(start, now,
           [["Kernel#sleep", nil, 0, 0], ["Witness.wait", __FILE__, *[__LINE__ - 2] * 2]])
  end

  # The program's methods all have different names.
  def self.owner_of(name)
    (@owners ||= {})[name] ||= ObjectSpace.each_object(Module).filter_map do |owner|
      next unless owner.method_defined?(name, false) || owner.private_method_defined?(name, false)
      next unless owner.instance_method(name).source_location

      owner.singleton_class? ? "#{owner.inspect[/<Class:([\w:]+)>/, 1]}." : "#{owner.name}#"
    end.first.to_s.sub(/^[.#]/, "")
  end

  def self.describe(place)
    label = place.label
    is_old = RUBY_VERSION < "3.4"
    return [is_old ? IN_C[place.base_label] : label, nil, 0, 0] if IN_C[place.base_label]

    if is_old
      label = label.sub(/^((rescue|ensure) in )+/, "")
                   .delete_suffix(place.base_label) + owner_of(place.base_label) + place.base_label
    end
    [label, place.path, place.lineno, place.lineno]
  end

  def self.report(start, finish, stack)
    places = caller_locations(2)
    # Before 3.4, a clause and its method are listed apart.
    places = places.reject.with_index { |_, i| i > 0 && places[i - 1].label =~ /^(rescue|ensure) in/ }
    stack += places.map { |place| describe(place) }
    frames = stack.map { |frame| "[#{frame.map { _1.is_a?(String) ? %("#{_1}") : _1 || 'null' }.join(',')}]" }
    tid = File.basename(File.readlink("/proc/thread-self"))
    $stdout.write(%({"pid":#{$$},"tid":#{tid},"start":#{start},) +
                  %("end":#{finish},"stack":[#{frames.join(',')}]}\n))
  end
end
