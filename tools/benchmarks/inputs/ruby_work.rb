# For each line of its input, turns some of Ruby's library into HTML, as RDoc does.
require "rdoc"
require "rdoc/rdoc"

$stdout.sync = true
texts = %w[optparse set fileutils].map do |name|
  File.readlines("#{RbConfig::CONFIG['rubylibdir']}/#{name}.rb", encoding: "UTF-8")
      .grep(/^ *#/).map { |line| line.sub(/^ *# ?/, "") }.join
end
$stdin.each_line do
  ARGV[0].to_i.times { texts.each { |text| RDoc::Markup::ToHtml.new(RDoc::Options.new).convert(text) } }
  puts
end
