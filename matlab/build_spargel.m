function build_spargel(folder)
%BUILD_SPARGEL Compiles the gateway of the class spargel.
%   BUILD_SPARGEL(FOLDER) takes the library from that build folder, and puts the gateway there. By
%   default it is the checkout's build folder. Then add that folder and this one to the path.
here = fileparts(mfilename('fullpath'));
if nargin < 1
  folder = fullfile(here, '..', 'build');
end
[exists, attributes] = fileattrib(folder);
if ~exists
  error('spargel:invalid_argument', 'There is no folder %s. Build Spargel with make first.', folder);
end
folder = attributes.Name;
rpath = ['-Wl,-rpath,' folder];
sources = fullfile(here, {'spargel_mex.c', 'calls.c', 'matrices.c', 'values.c'});
words = [sources, {['-I' fullfile(here, '..', 'include')], ['-L' folder], '-lspargel'}];
if exist('OCTAVE_VERSION', 'builtin')
  mex(words{:}, rpath, '-o', fullfile(folder, ['spargel_mex.' mexext]));
else
  mex(words{:}, '-largeArrayDims', ['LDFLAGS=$LDFLAGS ' rpath], '-outdir', folder);
end
end
